"""What a reviewer gets with a verdict: pictures, the people whom they may show, and possible references."""

"""What the judges of handwritten pages and of boxed characters share."""

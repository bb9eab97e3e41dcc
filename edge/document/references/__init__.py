"""The parts of enrolment: which signatures become references, and pictures of them."""

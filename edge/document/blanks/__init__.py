"""The parts of teaching a form: its blank pages, proposed fields, and pictures of them."""

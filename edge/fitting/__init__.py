"""What an operator can refit on site, without PyTorch."""

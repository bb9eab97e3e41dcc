"""Fit small networks to arrays, without PyTorch."""

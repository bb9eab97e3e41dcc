"""What runs on the Pico. It keeps to the part of Python that MicroPython has."""

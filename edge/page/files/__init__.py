"""The file formats behind `edge.page.decode` and `edge.page.cut`."""

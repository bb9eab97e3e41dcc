"""PDF files. PDFium draws their pages; qpdf, through pikepdf, reads what PDFium does not tell about them."""

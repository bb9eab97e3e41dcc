"""From the ink on one page to findings: what is compared with whom, and whether it is an original."""

"""From the files of one document to its verdict, to somebody's references, or to a taught form.

The ways in are `examine`, `enrol`, `teach` and, for batches, `page_marks`. `examine` reads the `claims`, has the
package `judging` turn each page's ink into `findings`, and lets `decide` combine them; `evidence` draws what a reviewer
sees. `references` holds the parts of `enrol`, and `blanks` those of `teach`.
"""

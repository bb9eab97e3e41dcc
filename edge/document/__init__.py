"""From the files of one document to its verdict (`examine`), or to somebody's references (`enrol`)."""

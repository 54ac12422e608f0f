"""One lifecycle a file, each written once for every engine, and the steps that they share."""

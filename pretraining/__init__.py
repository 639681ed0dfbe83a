"""Generate labelled tables, and train the pretrained record model on them."""

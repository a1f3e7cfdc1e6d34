"""Git and the file system, as the other stages use them."""

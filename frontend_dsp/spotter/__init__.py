"""The front end of kwscope's own firmware: the tables that it is given, and its fixed point, bit for bit."""

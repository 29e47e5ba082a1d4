"""What `import kwscope` offers. It lies here, below the command line, so that the commands can use it too.

Nothing here prints: remarks go to the log, and bad input raises a `KwscopeError`.
"""

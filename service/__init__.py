"""Models, detection, the server and the command line.

Programs use `import kwscope`, the `kwscope` command and the server's routes. The modules below may change.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]

"""Reading Python files without running them, and running only the part that a definition needs.

`files` lists the source files. `names` says which names a piece of syntax reads and writes, and `statements` uses that
to find the top-level statements that a name needs. `launches` recognises those that submit a job, and `running`
executes just the needed ones. `functions` finds the Guppy functions, and `dependencies` follows what each one needs
across files.
"""

"""`python -m cli` is the `twin` command."""

from cli.main import main

main()

"""`python -m rpc_server`."""

from rpc_server.cli.main import main

raise SystemExit(main())

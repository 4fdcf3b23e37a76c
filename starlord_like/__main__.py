from starlord_like.cli.main import start

raise SystemExit(start())

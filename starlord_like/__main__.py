from starlord_like.cli.main import main

raise SystemExit(main())

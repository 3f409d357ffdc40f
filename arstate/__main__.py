from arstate.cli import main

raise SystemExit(main())

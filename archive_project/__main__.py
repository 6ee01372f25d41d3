from archive_project.cli import main

raise SystemExit(main())

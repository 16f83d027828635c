from hawkdove.cli import main

raise SystemExit(main())

from horncell.cli import main

main()

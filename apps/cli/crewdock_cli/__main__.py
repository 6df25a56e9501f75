from crewdock_cli.main import main

main()

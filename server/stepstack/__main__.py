from stepstack.cli.main import main

main()

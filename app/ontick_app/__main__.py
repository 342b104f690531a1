from ontick_app.cli.main import main

main()

from service.cli.process import run

run()

from spiralwatch.cli import main

main(prog_name="spiralwatch")

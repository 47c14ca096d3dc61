from pwl_export.cli import main

main()

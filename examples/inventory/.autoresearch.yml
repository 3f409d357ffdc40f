test_command: "python3 -m unittest discover -s tests"
max_cycles: 2

"""Neural networks: their files, their input and their modules. Features run them, and a learner trains them."""

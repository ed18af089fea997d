"""What `make docs` generates: the roles' defaults, argument specs and READMEs, and the reference pages."""

---
# The other roles import this for the defaults, variables and handlers that come with it.
[]

---
bugfixes:
  - >-
    ``ansible-galaxy collection install``, run in a checkout, installs the collection for the user. It used to install into
    the checkout's ``.build``, where Ansible did not find it from any other directory. If you ran it there, delete
    ``.build`` and install again.

from .generated import generated
from .roles import CHECKOUT

for path, content in generated().items():
    (CHECKOUT / path).write_text(content)

"""The report's style and script. A state always has a sign or a word as well as a colour."""

STYLE = """
:root { color-scheme: light dark; --ink: #1b1f24; --paper: #fff; --line: #c5ccd3; --faint: #f2f4f6;
  --ok: #dcebf7; --accent: #0b5c9c; --warning: #fbe3a6; --error: #a8320a; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6e9ec; --paper: #14171a; --line: #465059; --faint: #20252a;
  --ok: #17364f; --accent: #7dbcf0; --warning: #5e4a10; } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); margin: 0 auto;
  max-width: 76rem; padding: 1rem 1.5rem 3rem; overflow-wrap: anywhere; }
h1 { margin: .6rem 0 .2rem; font-size: 1.7rem; } h2 { margin: 1.6rem 0 .5rem; font-size: 1.15rem; }
p { margin: .3rem 0; } small, .aside { opacity: .75; } summary { cursor: pointer; padding: .3rem 0; }
input { font: inherit; padding: .25rem .5rem; margin-bottom: .4rem; }
.scroll { overflow: auto; max-height: 32rem; }
table { border-collapse: separate; border-spacing: 2px; font-size: .9rem; }
th, td { padding: .12rem .55rem; text-align: left; vertical-align: top; }
thead th { position: sticky; top: 0; background: var(--paper); white-space: nowrap; }
tbody th { font-weight: 500; white-space: nowrap; } .map td { white-space: nowrap; } .said { white-space: pre-wrap; }
.ok { background: var(--ok); } .warning { background: var(--warning); } .info, .absent { background: var(--faint); }
.error { background: var(--error); color: #fff; font-weight: 600; }
.leaf { background: hsl(var(--hue) 65% 50% / .28); }
.astray { outline: 3px solid var(--error); outline-offset: -2px; font-weight: 700; }
.badge { padding: .05rem .45rem; border-radius: .25rem; } .cause { border-top: 1px solid var(--line); }
.shape { display: flex; flex-wrap: wrap; gap: .8rem; margin-bottom: 1rem; }
.socket > b { display: block; padding: .2rem; text-align: center; border: 2px solid var(--ink); border-radius: .3rem; }
.socket > div { display: flex; flex-wrap: wrap; gap: .35rem; align-items: flex-start; }
.branch { position: relative; display: grid; gap: .2rem; margin-top: .8rem; padding: .3rem; font-size: .8rem;
  text-align: center; border: 1px dotted var(--line); border-radius: .3rem; }
.branch::before { content: ""; position: absolute; left: 50%; top: -.85rem; height: .8rem; border-left: 2px solid; }
.switch { border: 1px solid var(--ink); } .branch span { padding: .1rem .35rem; border-radius: .2rem; }
.gpu { background: var(--ink); color: var(--paper); } .nic { border: 1px dashed var(--line); opacity: .8; }
.rail { background: var(--ok); border: 2px solid var(--accent); font-weight: 600; }
"""

SCRIPT = """
document.querySelector("input").addEventListener("input", (event) => {
  const wanted = event.target.value.trim().toLowerCase();
  for (const row of document.querySelectorAll(".map tbody tr")) {
    row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
  }
});
"""

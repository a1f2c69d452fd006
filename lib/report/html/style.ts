/** The series colours are told apart with the common kinds of colour blindness too. */
export const STYLE = `
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1b2230; --quiet: #5d6778; --line: #e1e5eb;
  --good: #15753b; --bad: #c22630; --warn: #955b00;
  --c0: #1f6fd0; --c1: #d9730d; --c2: #12917a; --c3: #b3509c; --c4: #7a6a00; --c5: #5d6778; }
@media (prefers-color-scheme: dark) {
  :root { --page: #11151c; --card: #1a2029; --ink: #e5e9f0; --quiet: #9aa5b6; --line: #2d3644;
    --good: #58cc85; --bad: #ff8389; --warn: #edb54f;
    --c0: #6cb0ff; --c1: #ffa552; --c2: #45cfb3; --c3: #e592d3; --c4: #d9cb5c; --c5: #9aa5b6; }
}
* { box-sizing: border-box; }
body { max-width: 1240px; margin: 0 auto; padding: 24px 20px 56px; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 2px 0 10px; font-size: 26px; line-height: 1.25; }
h2 { margin: 32px 0 12px; font-size: 19px; }
h3 { margin: 0; font-size: 15px; }
p, ul { margin: 8px 0 0; }
ul { padding-left: 20px; }
a { color: var(--c0); text-decoration: none; }
a:hover { text-decoration: underline; }
nav { display: flex; flex-wrap: wrap; gap: 4px 18px; margin-top: 16px; font-size: 14px; }
summary { margin-top: 8px; color: var(--c0); cursor: pointer; }
pre { margin: 10px 0 0; padding: 10px 12px; border-radius: 6px; background: var(--page); font-size: 12.5px; white-space: pre-wrap; }
header, .card, figure { margin: 0; padding: 14px 16px; border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
header { padding: 18px 20px; border-left: 6px solid var(--tone); }
header .quiet { margin: 0; }
.card + .card, figure + .card { margin-top: 14px; }
.good { color: var(--good); } .bad { color: var(--bad); } .warn { color: var(--warn); } .quiet { color: var(--quiet); }
.strong, td.bad { font-weight: 600; }
.note, figcaption span, .legend { color: var(--quiet); font-size: 13px; }
.facts, .legend { display: flex; flex-wrap: wrap; gap: 6px 8px; margin: 0; padding: 0; list-style: none; }
.facts li { padding: 2px 11px; border: 1px solid var(--line); border-radius: 99px; background: var(--page); font-size: 14px; }
.legend { gap: 0 14px; }
.legend i { display: inline-block; width: 9px; height: 9px; margin-right: 5px; border-radius: 50%; }
main { display: flex; flex-wrap: wrap; gap: 0 14px; }
section { display: flex; flex: 1 1 100%; flex-direction: column; min-width: 0; }
section:has(figure:only-child):has(.figures) { flex: 1 1 340px; }
section:has(.figures > figure:nth-child(2):last-child) { flex: 2 1 694px; }
.figures { display: grid; flex: 1; grid-template-columns: repeat(auto-fit, minmax(min(100%, 340px), 1fr)); gap: 14px; }
figcaption span { display: block; margin-bottom: 6px; }
figure svg { display: block; width: 100%; max-width: 420px; height: auto; font-size: 11.5px; }
.wide svg { max-width: none; }
.narrow { display: none; }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th { color: var(--quiet); font-size: 12.5px; font-weight: 500; white-space: nowrap; }
th, td { padding: 6px 18px 6px 0; text-align: left; vertical-align: top; }
td { border-top: 1px solid var(--line); }
td:first-child:empty { border-color: transparent; }
.number { text-align: right; white-space: nowrap; }
@media (max-width: 800px) {
  .wide { display: none; }
  .narrow { display: block; }
}
@media (max-width: 640px) {
  body { padding: 12px 10px 40px; }
  h1 { font-size: 21px; }
  table, tbody, td { display: block; overflow-wrap: anywhere; }
  thead, td:empty { display: none; }
  tr { display: flex; flex-wrap: wrap; gap: 0 12px; padding: 7px 0; border-top: 1px solid var(--line); }
  td, .number { padding: 0; border: 0; text-align: left; white-space: normal; }
  td:first-child { width: 100%; font-weight: 600; }
  td[data-label]::before { content: attr(data-label) " "; color: var(--quiet); font-size: 12.5px; font-weight: 400; }
}
`;

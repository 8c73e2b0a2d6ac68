// Narrows `node --test`, which hands its own options on to the process of each file. NODE_OPTIONS can't hold a pattern.
'use strict';
const { escaped, reworded, takeWanted } = require('./report.cjs');

const OPTION = '--test-name-pattern';
const OURS = `${OPTION}=(?:donegate){0}`;

function main() {
  if (process.env.NODE_TEST_CONTEXT) {
    process.execArgv = process.execArgv.filter((word) => !word.startsWith(OURS)); // or a fork would inherit them
    return;
  }
  const names = process.execArgv.includes('--test') && takeWanted('node_test.json');
  // Patterns add up, so ours would widen the command's own. In older versions a test did not bring its subtests.
  if (!names || process.execArgv.some((word) => word.startsWith(OPTION)) || parseInt(process.versions.node) < 20) return;
  process.execArgv.push(...[reworded(), ...names.map(pattern)].map((each) => OURS + each));
}

// The log cuts long titles short and escapes some characters, and a title may have a `>` of its own.
function pattern(name) {
  const [start] = /^[^\\]{0,200}/u.exec(name);
  return `^\\s*${escaped(start)}${start === name ? '\\s*($|>)' : ''}`;
}

main();

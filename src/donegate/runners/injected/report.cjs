// What the scripts for JavaScript runners share. It runs at the start of each Node.js in a recorded check.
'use strict';
const Module = require('module');
const path = require('path');
// Taken now, since tests may replace them.
const { appendFileSync, closeSync, openSync, readFileSync, realpathSync, writeSync } = require('fs');
const { stringify } = JSON;
const { env } = process;

// So that what it prints is not taken for a run of the check's own.
function noteInnerRun(runner) {
  try {
    appendFileSync(path.join(__dirname, 'report'), stringify({ runner, inner: true }) + '\n');
  } catch (error) {}
}

const isInTest = () => env.DONEGATE_RECORDING !== __dirname || env.PYTEST_CURRENT_TEST || env.NODE_TEST_CONTEXT;
const read = (name) => readFileSync(path.join(__dirname, name), 'utf8').replace(/\n$/, '');
const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
// A pattern for titles that may be other ones in a roll call, which drops the workspace's path, and addresses.
const reworded = () => `${escaped(read('workspace'))}\\/| at 0x`;

// What a file in the folder says of the tests to run, or null for all. Nothing that this process starts is narrowed.
function takeWanted(name) {
  if (env.DONEGATE_ONLY !== __dirname || isInTest()) return null;
  delete env.DONEGATE_ONLY;
  try {
    return JSON.parse(read(name));
  } catch (error) {
    return null;
  }
}

Object.assign(exports, { escaped, reworded, takeWanted });

function wantedTests(relative) {
  const wanted = takeWanted('only.json');
  if (!wanted) return null;
  const titles = new Map(Object.entries(wanted.titles));
  const hasAllOf = (file) => wanted.whole.includes(relative(file));
  return {
    hasAllOf,
    hasSomeOf: (file) => hasAllOf(file) || titles.has(relative(file)),
    titlesIn: (file) => titles.get(relative(file)) || [],
    // For a test's suites and title, joined by spaces. It matches nothing that the run's own pattern does not.
    pattern(own) {
      if (wanted.whole.length) return own; // one pattern serves all files
      const any = [...titles.values()].flat().map(escaped).join('|');
      return `^(?=[^]*?(?:${own || ''}))[^]*?(?:(?:^| )(?:${any}|)$|${reworded()})`;
    },
  };
}

// One run's lines in the report, or null in a run that a test has started.
exports.begin = (runner) => {
  if (env.DONEGATE_RECORDING && env.DONEGATE_RECORDING !== __dirname) noteInnerRun(runner);
  if (isInTest()) return null;
  let workspace, file;
  try {
    workspace = read('workspace');
    file = openSync(path.join(__dirname, 'report'), 'a');
  } catch (error) {
    return null; // the check must run all the same
  }
  let open = true;
  let whole = true;
  const write = (entry) => {
    try {
      if (open) writeSync(file, stringify(Object.assign({ runner }, entry)) + '\n');
    } catch (error) {
      whole = false;
    }
  };
  const relative = (name) => (name ? path.relative(workspace, path.resolve(name)) : '');
  const wanted = wantedTests(relative);
  write({ began: true });
  env.DONEGATE_RECORDING = 'in a run';
  return {
    write,
    relative,
    wanted,
    // A version of the runner that we don't know must run all the same.
    guarded: (listener) => (...values) => {
      try {
        listener(...values);
      } catch (error) {
        whole = false;
      }
    },
    end(finished) {
      if (!open) return;
      write({ finished: Boolean(finished) && whole });
      open = false;
      try {
        closeSync(file);
      } catch (error) {} // a test has closed it
      env.DONEGATE_RECORDING = __dirname;
    },
  };
};

// The real path of the script that this Node.js runs.
exports.program = () => {
  try {
    return realpathSync(process.argv[1]);
  } catch (error) {
    return '';
  }
};

// Whoever requires a module whose name matches gets what `replace` makes of it.
exports.onRequire = (name, replace) => {
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    return name.test(request) ? replace(loaded) : loaded;
  };
};

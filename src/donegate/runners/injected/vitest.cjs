// Makes Vitest report its tests, by adding a reporter to its command line.
'use strict';
const fs = require('fs');
const path = require('path');
const { begin, program, takeWanted } = require('./report.cjs');

const RUNS_NOTHING = /^(list|bench|init|-v|--version|-h|--help|--clearCache)$/;

function main() {
  if (!/\/vitest\/vitest\.mjs$/.test(program())) return;
  const words = process.argv.slice(2);
  const namesReporter = words.some((word) => /^--reporters?(=|$)/.test(word));
  // A reporter on the command line replaces those of the configuration, which the project may depend on.
  if (words.some((word) => RUNS_NOTHING.test(word)) || (!namesReporter && configuresReporters(words))) {
    takeWanted('only.json'); // away from the runs that its tests start
    return;
  }
  const reporter = path.join(__dirname, `vitest-${process.pid}.mjs`);
  try {
    fs.writeFileSync(reporter, 'export default globalThis[Symbol.for("donegate.reporter")];\n');
  } catch (error) {
    return;
  }
  const report = begin('vitest');
  if (!report) return;
  globalThis[Symbol.for('donegate.reporter')] = reporterFor(report);
  const end = words.includes('--') ? process.argv.indexOf('--') : process.argv.length;
  process.argv.splice(end, 0, ...(namesReporter ? [] : ['--reporter=default']), `--reporter=${reporter}`);
}

function configuresReporters(words) {
  const named = words.map((word) => word.replace(/^--\w+=/, ''));
  const folders = [...named];
  for (let folder = process.cwd(); !folders.includes(folder); folder = path.dirname(folder)) folders.push(folder);
  const usual = folders.flatMap((folder) =>
    attempt(() => fs.readdirSync(folder), [])
      .filter((name) => /^vite(st)?\.config\./.test(name))
      .map((name) => path.join(folder, name)),
  );
  const given = named.filter((_, index) => /^(-c|--config)$/.test(words[index - 1]) || /^--config=/.test(words[index]));
  return [...usual, ...given].some((file) => /\breporters\b/.test(attempt(() => fs.readFileSync(file, 'utf8'), '')));
}

function attempt(action, otherwise) {
  try {
    return action();
  } catch (error) {
    return otherwise;
  }
}

function reporterFor(report) {
  let vitest = null;
  let told = false;
  const finish = report.guarded((_, errors) => {
    if (told) return; // version 3 calls both of its names
    told = true;
    const seen = { whole: !(errors && errors.length), failures: 0 };
    for (const file of vitest.state.getFiles()) write(report, file, file, [], seen);
    // It may yet fail, as over too little coverage.
    const whole = seen.whole && !(vitest.config.bail && seen.failures);
    // Too few tests or too little coverage must not stop a script before its next runner.
    const passes = report.wanted && whole && !seen.failures;
    process.on('exit', (code) => {
      if (passes) process.exitCode = 0;
      report.end(whole && (!code || seen.failures || passes));
    });
  });
  // Without a test file, older versions tell no reporter of their end.
  process.on('exit', (code) => told || report.end(!code && vitest && !vitest.state.getFiles().length));
  return class {
    onInit(context) {
      vitest = context;
      if (report.wanted) report.guarded(narrow)(vitest, report.wanted);
    }
    onFinished(files, errors) {
      finish(files, errors);
    }
    onTestRunEnd(modules, errors) {
      finish(modules, errors);
    }
  };
}

function narrow(vitest, wanted) {
  for (const config of new Set(vitest.projects.map((project) => project.config))) {
    const own = config.testNamePattern;
    if (!own || !own.flags) config.testNamePattern = new RegExp(wanted.pattern(own && own.source) || '');
  }
  if (vitest.config.shard) return; // which files a shard gets depends on all of them
  const runFiles = vitest.runFiles.bind(vitest);
  const isWanted = (file) => wanted.hasSomeOf(file.moduleId || file[1]); // a pair before version 2.1
  vitest.runFiles = (files, ...rest) => runFiles(files.filter(isWanted), ...rest);
}

function write(report, module, task, titles, seen) {
  const file = report.relative(module.filepath);
  const project = module.projectName ? `|${module.projectName}| ` : '';
  const [name, printed] = [file, module.name].map((start) => project + [start, ...titles].join(' > '));
  const { state, errors } = task.result || {};
  if (task.tasks) {
    if (state === 'fail' && errors && errors.length) {
      seen.whole = false;
      report.write({ name, status: 'FAILED', file, printed });
    }
    for (const child of task.tasks) write(report, module, child, [...titles, child.name], seen);
    return;
  }
  const skipped = [state, task.mode].some((word) => word === 'skip' || word === 'todo');
  const status = { pass: task.fails ? 'XFAIL' : 'PASSED', fail: 'FAILED' }[state] || (skipped && 'SKIPPED');
  seen.failures += status === 'FAILED' ? 1 : 0;
  if (status) report.write({ name, status, file, title: task.name || name, printed });
  else seen.whole = false;
}

main();

// Makes Mocha report its tests, beside whichever reporter the project has chosen.
'use strict';
const { begin, onRequire } = require('./report.cjs');

const patched = new WeakSet();
const reports = new WeakMap();

onRequire(/(^|\/)mocha(\.c?js)?$/, (Mocha) => {
  if (typeof Mocha === 'function' && Mocha.prototype && Mocha.prototype.loadFiles && !patched.has(Mocha)) {
    patched.add(Mocha);
    patch(Mocha.prototype);
  }
  return Mocha;
});

function reportOf(mocha) {
  if (!reports.has(mocha)) reports.set(mocha, begin('mocha'));
  return reports.get(mocha);
}

function patch(prototype) {
  const { loadFilesAsync, run } = prototype;
  if (loadFilesAsync) {
    prototype.loadFilesAsync = function () {
      const report = reportOf(this);
      if (!report) return loadFilesAsync.apply(this, arguments);
      let file = '';
      this.suite.on('pre-require', (_, loading) => (file = report.relative(loading)));
      return loadFilesAsync.apply(this, arguments).catch((error) => {
        report.write({ name: file, status: 'FAILED', file });
        report.end(false);
        throw error;
      });
    };
  }
  prototype.run = function () {
    const report = reportOf(this);
    reports.delete(this);
    if (report && report.wanted) report.guarded(narrow)(this, report.wanted);
    const runner = run.apply(this, arguments);
    if (report) listen(runner, report, this.options.bail || this.suite.bail());
    return runner;
  };
}

// Unless each has a process to itself, all files are loaded, since any may have hooks or globals for the others.
function narrow(mocha, wanted) {
  mocha.options.failZero = false; // or a script would stop before its next runner
  if (mocha.options.parallel) mocha.files = mocha.files.filter(wanted.hasSomeOf);
  const known = new Set();
  mocha.suite.eachTest((test) => known.add(`${test.file}\0${test.title}`));
  const isWanted = ({ file, title }) => {
    const titles = wanted.titlesIn(file);
    // A title that is missing may yet be added by a hook, which runs only for other tests.
    return wanted.hasAllOf(file) || titles.includes(title) || titles.some((each) => !known.has(`${file}\0${each}`));
  };
  const prune = (suite) => {
    suite.tests = suite.tests.filter(isWanted);
    suite.suites.forEach(prune);
  };
  prune(mocha.suite);
}

function listen(runner, report, bails) {
  let whole = true;
  let tests = 0;
  const write = (status) =>
    report.guarded((test) => {
      const isTest = test.type !== 'hook' && Boolean(test.parent); // an error outside any test has no parent
      const file = report.relative(test.file);
      const titles = test.titlePath();
      const name = [file, ...titles].filter(Boolean).join(' > ');
      report.write({ name, status, file, title: isTest ? test.title || name : '', printed: titles.join(' ') });
      tests += isTest ? 1 : 0;
      whole = whole && isTest && !(bails && status === 'FAILED');
    });
  runner.on('pass', write('PASSED')).on('pending', write('SKIPPED')).on('fail', write('FAILED'));
  // First in line, since with --exit another listener ends the process.
  runner.prependListener('end', () => report.end(whole && tests >= runner.total));
}

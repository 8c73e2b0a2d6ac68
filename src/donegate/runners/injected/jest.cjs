// Makes Jest report its tests. It adds no reporter, since one on the command line would replace the project's own.
'use strict';
const { begin, onRequire } = require('./report.cjs');

let report = null;

// Their exports can't be assigned to.
const withExport = (module, name, value) =>
  typeof module[name] === 'function' ? Object.assign({ __esModule: true }, module, { [name]: value }) : module;

onRequire(/^@jest\/core$/, (core) =>
  withExport(core, 'runCLI', async (options, ...rest) => {
    const runsNothing = options.clearCache || options.showConfig || options.listTests;
    const own = runsNothing ? null : begin('jest');
    if (!own) return core.runCLI(options, ...rest);
    report = own;
    if (own.wanted) own.guarded(leaveOutFiles)(core.SearchSource);
    let finished = false;
    try {
      const outcome = await core.runCLI(options, ...rest);
      finished = ranEverything(outcome.results);
      return outcome;
    } finally {
      report = null;
      own.end(finished);
    }
  }),
);

if (process.env.DONEGATE_ONLY === __dirname) {
  onRequire(/^jest-config$/, (configs) =>
    withExport(configs, 'readConfigs', (...values) => {
      const read = configs.readConfigs(...values);
      return report && report.wanted && read.then ? read.then(narrowed) : read;
    }),
  );
}

// Too few tests or too little coverage must not stop a script before its next runner.
function narrowed(read) {
  const testNamePattern = report.wanted.pattern(read.globalConfig.testNamePattern);
  const changes = { testNamePattern, passWithNoTests: true, collectCoverage: false };
  return { ...read, globalConfig: Object.freeze({ ...read.globalConfig, ...changes }) };
}

function leaveOutFiles({ prototype }) {
  const { getTestPaths } = prototype;
  prototype.getTestPaths = async function (globalConfig) {
    const found = await getTestPaths.apply(this, arguments);
    // Which files a shard gets depends on all of them.
    if (!report || !report.wanted || globalConfig.shard) return found;
    return { ...found, tests: found.tests.filter((test) => report.wanted.hasSomeOf(test.path)) };
  };
}

// File by file, since with --bail Jest exits before it returns its results.
onRequire(/^@jest\/test-result$/, (results) =>
  withExport(results, 'addResult', (all, ofFile) => {
    if (report) report.guarded(write)(ofFile);
    return results.addResult(all, ofFile);
  }),
);

function ranEverything(all) {
  const files = all.numPassedTestSuites + all.numFailedTestSuites + all.numPendingTestSuites;
  const explained = all.success || all.numFailedTests > 0;
  return explained && files >= all.numTotalTestSuites && !all.numRuntimeErrorTestSuites && !all.wasInterrupted;
}

function write({ testFilePath, testExecError, testResults }) {
  const file = report.relative(testFilePath);
  if (testExecError) report.write({ name: file, status: 'FAILED', file });
  for (const test of testResults) {
    const printed = [...test.ancestorTitles, test.title].join(' › ');
    const status = { passed: test.failing ? 'XFAIL' : 'PASSED', failed: 'FAILED' }[test.status] || 'SKIPPED';
    report.write({ name: `${file} › ${printed}`, status, file, title: test.title || printed || file, printed });
  }
}

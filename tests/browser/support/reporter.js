// A line for each test, and the totals in the form that .ci/run adds up.
export default async function* report(events) {
  const counts = { passed: 0, failed: 0, skipped: 0 };
  for await (const { type, data } of events) {
    if (type !== "test:pass" && type !== "test:fail") continue;
    const { error } = data.details;
    if (data.details.type === "suite" && (!error || error.failureType === "subtestsFailed"))
      continue;
    const outcome = error ? "failed" : data.skip ? "skipped" : "passed";
    counts[outcome]++;
    yield `${outcome.padEnd(8)}${data.name}${data.skip ? ` (${data.skip})` : ""}\n`;
    if (error) yield `${error.cause?.stack ?? error.stack}\n`;
  }
  yield `${counts.passed} passed, ${counts.failed} failed, ${counts.skipped} skipped\n`;
}

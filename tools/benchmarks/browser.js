// Runs each line of JavaScript that it is sent, and prints the result as a line of JSON.
const {chromium} = require("playwright-core");
const AsyncFunction = (async () => {}).constructor;

(async () => {
  const browser = await chromium.launch({executablePath: process.argv[2]});
  const pages = [], errors = [];
  const open = async url => {
    const page = await browser.newPage({viewport: {width: 1366, height: 768}});
    page.setDefaultTimeout(30000);
    page.on("pageerror", error => errors.push(error.stack));
    // Chromium itself reports each try at a daemon that is gone.
    page.on("console", message => /WebSocket/.test(message.text()) || errors.push(message.text()));
    await page.goto(url);
    return pages.push(page) - 1;
  };
  for await (const line of require("readline").createInterface({input: process.stdin})) {
    try {
      const result = await new AsyncFunction("open", "pages", "errors", `return ${JSON.parse(line)}`)(open, pages, errors);
      console.log(JSON.stringify({result: result?.constructor.name.endsWith("Handle") ? null : result}));
    } catch (error) {
      console.log(JSON.stringify({error: error.message}));
    }
  }
  await browser.close();
})();

// A node-opcua server on loopback. Its settings are the one argument, as JSON.
// Each line on standard input is an order, and gets a line that starts with "=".
const readline = require("node:readline");
const { OPCUACertificateManager } = require("node-opcua-certificate-manager");
const { OPCUAServer, RegisterServerMethod } = require("node-opcua-server");
const { MessageSecurityMode, SecurityPolicy } = require("node-opcua-secure-channel");
const { StatusCodes } = require("node-opcua-status-code");

const settings = JSON.parse(process.argv[2]);
const reply = (content) => console.log("=" + JSON.stringify(content ?? null));
const certificates =
  new OPCUACertificateManager({
    rootFolder: `${settings.folder}/pki`,
    automaticallyAcceptUnknownCertificate: false,
  });

async function main() {
  const server = new OPCUAServer({
    host: "127.0.0.1",
    hostname: "127.0.0.1",
    port: settings.port,
    registerServerMethod: RegisterServerMethod.HIDDEN,
    serverCertificateManager: certificates,
    userCertificateManager: certificates,
    securityModes: [MessageSecurityMode.None, MessageSecurityMode.SignAndEncrypt],
    securityPolicies: ["None", ...settings.policies].map((name) => SecurityPolicy[name]),
    serverCapabilities: { minSupportedSampleRate: 20, operationLimits: settings.limits },
    userManager: { isValidUser: (name, password) => name === "sensor" && password === "right" },
  });
  await server.initialize();
  const space = server.engine.addressSpace;
  const namespace = space.registerNamespace("urn:plc");
  const nodes = {};
  for (const [name, dataType] of Object.entries(settings.nodes)) {
    const access = name === "locked" ? "CurrentRead" : "CurrentRead | CurrentWrite";
    nodes[name] = namespace.addVariable({
      organizedBy: space.rootFolder.objects,
      browseName: name,
      nodeId: `s=${name}`,
      dataType,
      accessLevel: access,
      userAccessLevel: access,
    });
  }
  let sessions = 0;
  let writes = 0;
  server.on("create_session", () => sessions++);
  server.on("request", (request) => (writes += request.schema.name === "WriteRequest"));

  const orders = {
    set(values) {
      for (const [name, given] of Object.entries(values)) {
        const dataType = settings.nodes[name];
        const value = dataType === "DateTime" ? new Date(given) : (given ?? 307);
        const status = given === null ? StatusCodes.UncertainLastUsableValue : StatusCodes.Good;
        nodes[name].setValueFromSource({ dataType, value }, status);
      }
    },
    get: (name) => nodes[name].readValue().value.value,
    counts: () => ({ sessions, writes }),
    trust: (hex) => certificates.trustCertificate(Buffer.from(hex, "hex")),
    stall: (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms),
  };
  await server.start();
  reply(server.certificateFile);
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [order, argument] = JSON.parse(line);
    reply(await orders[order](argument));
  }
  process.exit();
}

main();

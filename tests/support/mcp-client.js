// The MCP project's own client, connected to `docent mcp`.

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

export async function mcpClient(world, cwd = world.cwd) {
  const client = new Client({ name: 'test', version: '0' });
  await client.connect(new StdioClientTransport({ command: world.binary, args: ['mcp'], cwd, env: world.env }));
  return client;
}

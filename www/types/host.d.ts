// The types of the package's entry for Node, and so for Electron's main process.

/** Finds the daemon, or starts it. It outlives this process, since agents and other windows share it. */
export function startHost(options?: HostOptions): Promise<Connection>;

export interface HostOptions {
  /** The `docent` program. By default, the one in this package. */
  binary?: string;
  /** A folder for configuration and data. By default, the one that the `docent` command uses. */
  home?: string;
  /** 0 means any. By default, `DOCENT_PORT` or 19851. */
  port?: number;
}

/** What `mount` needs. Whoever has the token can read the user's files, so give it to your own page only. */
export interface Connection {
  url: string;
  token: string;
}

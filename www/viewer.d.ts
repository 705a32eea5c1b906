// What wasm-bindgen generates from web/src. The bundler puts that in the place of `#viewer`.

declare module '#viewer' {
  export default function init(options: { module_or_path: Promise<Response | BufferSource> }): Promise<unknown>;

  export function dial(url: string, token?: string): WebSocket | undefined;

  export class Mounted {
    constructor(
      terminal: unknown,
      options: { socketUrl: string; token?: string; session?: string; owned: boolean },
      emit: (event: { type: string }) => void,
      socket?: WebSocket,
    );
    readonly active: boolean;
    free(): void;
  }
}

/** The bundler puts the file's bytes here. */
declare module '*.wasm' {
  const bytes: Uint8Array<ArrayBuffer>;
  export default bytes;
}

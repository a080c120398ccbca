package mcpbridge

func handoverTools() []tool { return nil } // SKELETON

package mcpbridge

func usageTools() []tool { return nil } // SKELETON

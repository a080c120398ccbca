package mcpbridge

func landTools() []tool { return nil } // SKELETON
